"""Reading a model's embeddings, and telling which rows were never trained."""
