"""The networks. Only the modules that define one import torch, so an exported model runs without it."""
