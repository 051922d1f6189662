"""What the lessons' exercises are checked against: the library's answer, and the mistakes that students usually make.

Students' notebooks name these exercises, so a released exercise keeps its name and its arguments.
"""

from . import coding, context, decomposition, describing, learning

EXERCISES = decomposition.EXERCISES | describing.EXERCISES | coding.EXERCISES | context.EXERCISES | learning.EXERCISES
