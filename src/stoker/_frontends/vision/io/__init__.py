"""Reading single images. Importing these modules does not import torch."""
