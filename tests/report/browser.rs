//! The HTML page.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Folder, SIDES, chain};

const MARKUP: &str = "</script><!--<script>\"'&amp;<img/src=x>";

fn folder_with_markup() -> Folder {
    let folder = Folder::with_shaders();
    let text = chain(MARKUP, &[("ineg", 4)]).replace("  output", &format!("  effect {MARKUP}\n  output"));
    folder.write("s/it's&lt;{{script}}.nir", text);
    folder
}

/// Opens a report, runs the body of a function there, and gives what that returns.
fn in_browser(folder: &Folder, flags: &str, script: &str) -> Value {
    let page = folder.output(&format!("report s {SIDES} --format html {flags}"));
    let probe = format!(
        "<script>{{
           const all = (selector) => [...document.querySelectorAll(selector)];
           const texts = (selector) => all(selector).map((element) => element.textContent);
           const click = (selector) => all(selector)[0].dispatchEvent(new MouseEvent('click', {{ bubbles: true }}));
           const column = (index) => texts(`#programs td:nth-child(${{index}})`).join(' ');
           let result;
           try {{ result = (() => {{ {script} }})(); }} catch (error) {{ result = String(error); }}
           document.documentElement.textContent = JSON.stringify(result).replace(/[<>&]/g,
             (c) => '\\\\u00' + c.charCodeAt(0).toString(16));
         }}</script></body>"
    );
    folder.write("page.html", page.replace("</body>", &probe));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium has no sandbox for root, who owns the new folder only if root runs the test.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display())).arg(folder.path("page.html"));
    let output = chromium.output().expect("`chromium` is on the PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    let result = dom.split_once("<html lang=\"en\">").and_then(|(_, rest)| rest.split_once("</html>"));
    serde_json::from_str(result.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr))).0).unwrap()
}

#[test]
fn the_page_is_self_contained_and_holds_no_markup_of_the_user() {
    let page = folder_with_markup().output(&format!("report s {SIDES} --set shrink --format html"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(["<!--", "<img", "<link", "://", "url("].iter().all(|part| !page.contains(part)));
}

#[test]
#[ignore = "needs Chromium"]
fn browser_sorts_filters_and_shows_programs_as_text() {
    let script = "
        const seen = { cards: texts('#cards strong'), points: all('circle').length, first: column(4) };
        click('[data-column=before] button');
        seen.ascending = column(2);
        click('[data-column=before] button');
        seen.descending = column(2);
        click('[data-kind=hurt]');
        seen.hurt = column(5);
        click('[data-kind=all]');
        all('#search')[0].value = 'IMG';
        all('#search')[0].dispatchEvent(new Event('input'));
        seen.found = texts('#programs td button, #programs td span');
        click('#programs td button');
        seen.listing = [all('dialog[open]').length, all('.removed').length, texts('.added'), all('img').length];
        seen.effect = texts('#lines td').find((line) => line.includes('effect')).trim();
        return seen;";
    let expected = json!({
        "cards": ["-25.00%", "-26.83%", "4", "2", "-1.83", "-2"],
        "points": 6,
        "first": "-6 -4 -2 -2 0 0 +1 +2",
        "ascending": "0 0 2 3 4 5 10 20",
        "descending": "20 10 5 4 3 2 0 0",
        "hurt": "+40.00% from 0",
        "found": [format!("@{MARKUP}"), "s/it's&lt;{{script}}.nir"],
        "listing": [1, 5, ["+  output 0, %1"], 0],
        "effect": format!("effect {MARKUP}"),
    });
    assert_eq!(in_browser(&folder_with_markup(), "--set shrink --set grow", script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_follows_a_sweep_and_pages_a_long_table() {
    let folder = Folder::with_shaders();
    folder.write("s/d.nir", chain("idle", &[]).repeat(300));
    let script = "
        const seen = [texts('#scatter text'), texts('#shown')];
        click('#sweep tbody tr:last-child button');
        click('#more');
        click('circle');
        return [...seen, texts('#new, #cards div:first-child strong, #shown, #listing-name')];";
    let expected = json!([
        ["No program's count changed"],
        ["200 of 307 shown"],
        ["test.rules (level=2)", "-20.00%", "307 of 307 shown", "@main"],
    ]);
    assert_eq!(in_browser(&folder, "--sweep level=0..2", script), expected);
}
