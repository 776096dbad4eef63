"""Run with `streamlit run Home.py`."""

from tokviz.ui import shell

shell.run()
