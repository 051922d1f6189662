"""What the papers share: finding their figures and tables, running them, checking them, and drawing them."""
