"""Each numbered equation and algorithm of the two papers: its formula, its code and its evidence."""
