"""One ``dspy.Signature`` for each inference.

Instructions may name an input in braces. The plain adapter puts its value there, and lists the others first.
"""
