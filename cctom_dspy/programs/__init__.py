"""The ``dspy.Module`` of each method."""
