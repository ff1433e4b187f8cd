"""Files and frames to typed columns. Import from the modules, so that an array loads no Polars."""
