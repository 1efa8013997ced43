"""DALI's operators, by family. Each is declared once, and lowers through `stoker._ops`."""
