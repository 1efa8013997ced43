"""The front end that is shaped like torchvision."""
