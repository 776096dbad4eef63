"""How likely each token was, by a server's reply or by a model in memory."""
