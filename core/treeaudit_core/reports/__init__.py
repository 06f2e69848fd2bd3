"""What the analyses return. These types are also the JSON schema and a policy's vocabulary."""
