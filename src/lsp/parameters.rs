//! Reading the parameters of a message.

use lsp_server::{ErrorCode, ResponseError};
use lsp_types::Uri;
use serde::Deserialize;
use serde_json::Value;

use super::transport::error;
use super::uri;

/// Only the members that the server uses are read, so that a fault in another one costs no answer.
#[derive(Clone, Copy)]
pub struct Parameters<'a>(pub &'a Value);

impl<'a> Parameters<'a> {
    /// The member at a JSON pointer. One that is missing counts as null.
    pub fn get<T: Deserialize<'a>>(self, pointer: &str) -> Result<T, ResponseError> {
        T::deserialize(self.0.pointer(pointer).unwrap_or(&Value::Null))
            .map_err(|cause| error(ErrorCode::InvalidParams, format!("{pointer}: {cause}")))
    }

    pub fn uri(self, pointer: &str) -> Result<Uri, ResponseError> {
        uri::parse(self.get(pointer)?).ok_or_else(|| error(ErrorCode::InvalidParams, format!("{pointer}: not a URI")))
    }

    /// The items of a list that may be missing.
    pub fn items(self, pointer: &str) -> impl Iterator<Item = Parameters<'a>> {
        self.0.pointer(pointer).and_then(Value::as_array).into_iter().flatten().map(Parameters)
    }
}
