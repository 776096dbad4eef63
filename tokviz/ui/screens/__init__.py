"""The inputs and results of each page, named after the page."""
