STORE_CHANGED = "store-changed"
