"""Tables, plots and the HTML report. Nothing here calls a model."""
