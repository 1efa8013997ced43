"""Filters, which compute each pixel from its neighbours."""
