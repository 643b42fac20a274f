"""Reading cells: named columns, and their exact values row by row. Any source that offers `Cells` will do."""
