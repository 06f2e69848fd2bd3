"""What only HTTP needs: routes, uploads, keys, responses and the OpenAPI schema."""
