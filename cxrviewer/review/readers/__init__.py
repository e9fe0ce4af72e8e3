"""Several readers of the same studies: their reads side by side, and what follows from them."""
