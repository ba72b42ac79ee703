package audit

// StoreStartEmpty records the operator's word that an earlier store is gone for good.
const StoreStartEmpty Action = "store.start-empty"
