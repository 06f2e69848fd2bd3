"""Why a model decides as it does, in the words of the raw table."""
