"""The explorer: a page in the browser on which a student moves the algorithms' controls and sees what they do.

Each view is a plain function from its controls' values to pictures (view.py). Only page.py and server.py know of
Shiny, the web framework, so the views can be run and tested without it.
"""

from . import coders, context, decomposition, descriptors, kernel_weights, model
from .view import View

# The page's tabs, and the views on each.
TOPICS: dict[str, tuple[View, ...]] = {
    "Decomposition": (decomposition.SOLVE, decomposition.STEPS, decomposition.SCALES, decomposition.MODELS),
    "Descriptors": (descriptors.PATCH,),
    "Coders": (coders.CODES, coders.DICTIONARY),
    "Context": (context.CONTEXT,),
    "Kernel weights": (kernel_weights.WEIGHTS,),
    "A trained model": (model.MODEL,),
}
