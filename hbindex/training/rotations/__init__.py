"""Training the learned predictor: the rotation network, and the network that refines it with homologous bonds."""
