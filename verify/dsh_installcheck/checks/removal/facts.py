STORE_CHANGED, DELETED = "store-changed", "deleted"
