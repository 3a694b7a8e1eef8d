"""P(value | class) = (n + α) / (the class's non-missing rows + α·V)

A cell is a document of one term, so this is the multinomial, whose total is then the number of rows.
"""

from spark_nb.core.families.multinomial import table

__all__ = ["table"]
