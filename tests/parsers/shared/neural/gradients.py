"""For comparing a network with a transcription of its equations."""

import torch


def loss_and_gradient(parser, loss):
    """One vector: the loss, and then the gradient of every parameter."""
    gradients = torch.autograd.grad(loss, list(parser.network.parameters()))
    return torch.cat([loss.detach()[None], *(each.flatten() for each in gradients)])
