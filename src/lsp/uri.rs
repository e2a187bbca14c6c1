//! The protocol's URIs as paths, and back. See RFC 8089 for `file:`.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_encode, utf8_percent_encode};

/// What no URI may hold in its path. Some editors send it unescaped all the same.
const FORBIDDEN: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// All but the separator and RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A valid URI keeps its spelling, so that the editor knows it again.
pub fn parse(text: &str) -> Option<Uri> {
    text.parse().or_else(|_| utf8_percent_encode(text, FORBIDDEN).to_string().parse()).ok()
}

/// The path of a file that this system can reach. Any other URI, such as that of a buffer that was never saved, stands
/// for itself.
pub fn to_path(uri: &Uri) -> PathBuf {
    let Some(bytes) = path_bytes(uri, cfg!(windows)) else { return uri.as_str().into() };
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}

/// The URI of an absolute path.
pub fn of_path(path: &Path) -> Option<Uri> {
    if cfg!(windows) {
        of_windows_path(path.to_str()?)
    } else {
        parse(&format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)))
    }
}

fn path_bytes(uri: &Uri, is_windows: bool) -> Option<Vec<u8>> {
    uri.scheme().filter(|scheme| scheme.eq_lowercase("file"))?;
    let path = uri.path().as_estr().decode().into_bytes();
    let host = uri.authority().map_or("", |authority| authority.host().as_str());
    if !host.is_empty() && !host.eq_ignore_ascii_case("localhost") {
        // A UNC path. On Unix, `//host/share` would be the local `/host/share`.
        let host: Vec<u8> = percent_encoding::percent_decode_str(host).collect();
        return is_windows.then(|| [b"//", &*host, &path].concat());
    }
    let has_drive = is_windows && matches!(*path, [b'/', letter, b':', ..] if letter.is_ascii_alphabetic());
    Some(path[usize::from(has_drive)..].to_vec())
}

/// `canonicalize` gives the verbatim forms, `\\?\C:\a` and `\\?\UNC\host\share`.
fn of_windows_path(path: &str) -> Option<Uri> {
    let path = path.replace('\\', "/");
    let local = path.strip_prefix("//?/").unwrap_or(&path);
    let remote = path.strip_prefix("//?/UNC/").or_else(|| local.strip_prefix("//"));
    let rest = remote.map_or_else(|| format!("/{local}"), str::to_owned);
    const BUT_THE_DRIVE: &AsciiSet = &ESCAPED.remove(b':');
    parse(&format!("file://{}", utf8_percent_encode(&rest, BUT_THE_DRIVE)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_file_uri_gives_its_path() {
        for (uri, on_unix, on_windows) in [
            ("file:///a/b%20%c3%A9", Some("/a/b é"), "/a/b é"),
            ("file:///a/[b] é", Some("/a/[b] é"), "/a/[b] é"),
            ("file:/a", Some("/a"), "/a"),
            ("FILE://LocalHost/a%23?query#fragment", Some("/a#"), "/a#"),
            ("file:///c%3A/a", Some("/c:/a"), "c:/a"),
            ("file:/C:/a", Some("/C:/a"), "C:/a"),
            ("file://localhost2/share/a", None, "//localhost2/share/a"),
            ("file://wsl%24/share/a", None, "//wsl$/share/a"),
            ("file:////host/share/a", Some("//host/share/a"), "//host/share/a"),
        ] {
            let paths = [false, true].map(|is_windows| path_bytes(&parse(uri).unwrap(), is_windows));
            assert_eq!(paths, [on_unix.map(Vec::from), Some(on_windows.into())], "{uri}");
        }
        assert_eq!(to_path(&parse("untitled:Untitled-1").unwrap()), Path::new("untitled:Untitled-1"));
    }

    #[test]
    fn a_path_of_windows_gives_its_uri() {
        for (path, uri) in [
            (r"C:\a b", "file:///C:/a%20b"),
            (r"\\?\C:\é", "file:///C:/%C3%A9"),
            (r"\\host\share\a", "file://host/share/a"),
            (r"\\?\UNC\host\share\a", "file://host/share/a"),
        ] {
            assert_eq!(of_windows_path(path).unwrap().as_str(), uri);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_path_of_any_bytes_comes_back_from_its_uri() {
        use std::os::unix::ffi::OsStringExt;
        let path = PathBuf::from(std::ffi::OsString::from_vec(b"/".iter().copied().chain(1..=255).collect()));
        assert_eq!(to_path(&of_path(&path).unwrap()), path);
    }
}
