"""The traced observation writers, one module per `obs_type`. `writer` selects between them."""
