"""What each of the papers' functions must satisfy, on any input.

The tests hold the library to these properties, and `verify` and the lessons' `check` hold a user's function to them.
Users' programs and notebooks name these functions, so a released one keeps its name and its arguments.
"""

from . import coding, context, decomposition, describing, fisher, learning, pooling, refining, sparse_coding

SPECIFICATIONS = {
    name: specification
    for topic in (decomposition, describing, pooling, fisher, coding, sparse_coding, learning, context, refining)
    for name, specification in topic.SPECIFICATIONS.items()
}
