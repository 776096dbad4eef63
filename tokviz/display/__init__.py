"""From results to payloads, tables, Markdown and code snippets. Nothing here knows Streamlit."""
