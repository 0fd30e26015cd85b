"""The public functions: the only place that joins the layers below."""
