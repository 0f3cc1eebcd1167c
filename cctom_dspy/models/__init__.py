"""Model names to ``dspy.LM``: the local engine, servers, the cache, the prompt format and reply parsing."""
