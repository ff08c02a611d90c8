use crate::store::schema::tables;

tables! {
    SESSION_KEYS: () = "session" {
        backup: None,
        uninstall: Keep,
    }
}
