"""Run with `streamlit run Home.py`."""

from tokviz.ui.shell import navigation

navigation.run()
