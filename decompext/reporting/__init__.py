"""An evaluation as files: tables, charts, and one page that brings them together."""
