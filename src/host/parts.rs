//! Code splitting: a WASM part is loaded on its first call, which keeps it out of cold starts and turns without tools.

/// Moves an async function, and all code that is reachable only from it, into the WASM file named by `$part`. Borrowed
/// arguments share one named lifetime. Without the `parts` feature it is an ordinary function.
macro_rules! on_demand {
    (
        $part:ident,
        $(#[$attribute:meta])*
        $visibility:vis async fn $name:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),* $(,)?) -> $output:ty
        $body:block
    ) => {
        #[cfg(feature = "parts")]
        #[wasm_split_helpers::wasm_split($part, return_wrapper(let future = _; { future.await } -> $output))]
        $(#[$attribute])*
        $visibility fn $name $(<$life>)? ($($argument: $type),*)
        -> std::pin::Pin<Box<dyn Future<Output = $output> $(+ $life)?>> {
            Box::pin(async move $body)
        }

        #[cfg(not(feature = "parts"))]
        $(#[$attribute])*
        $visibility async fn $name $(<$life>)? ($($argument: $type),*) -> $output $body
    };
}

pub(crate) use on_demand;
