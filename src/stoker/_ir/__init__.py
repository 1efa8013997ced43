"""The intermediate representation: nodes, columns, tensors and primitives."""
