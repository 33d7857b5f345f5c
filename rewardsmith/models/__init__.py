"""Model protocols, their back ends, and the caches that every call goes through."""
