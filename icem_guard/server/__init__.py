"""The HTTP service: a model or a guard, for programs in any language and for gateways."""
