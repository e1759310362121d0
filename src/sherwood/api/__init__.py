"""The public Python functions, which join the layers below."""
