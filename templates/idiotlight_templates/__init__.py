"""Jinja2 text for the headers, the harnesses and the report. It holds no arithmetic."""
