"""The front end with the interface of Albumentations 2.0.8."""
