//! Self-contained pages: one style, charts as inline SVG, and no script.

mod chart;
pub mod colour;

pub use minijinja::value::Serde;
pub use minijinja::{Value, context};

pub use self::chart::{Axis, Chart, Mark, Trace};

/// Why a page could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A template is wrong, or does not fit its data.
    #[error("cannot render the page: {0}")]
    Template(#[from] minijinja::Error),
    /// A chart could not be drawn.
    #[error("cannot draw a chart: {0}")]
    Chart(String),
}

/// Renders a MiniJinja template, escaping every value that is not a chart.
///
/// The template may `{% extends "page.html" %}` and fill the blocks `title` and `body`. It has the
/// filters `percent`, `exact_percent`, `fixed(digits)` and `thousands`, which show a missing value as a dash.
pub fn render(template: &str, context: Value) -> Result<String, Error> {
    render_with(template, &[], context)
}

/// As [`render`], for a template that imports further ones, each given by its name and its source.
pub fn render_with(template: &str, imports: &[(&str, &str)], context: Value) -> Result<String, Error> {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "–".to_owned());
    let mut pages = minijinja::Environment::new();
    pages.set_undefined_behavior(minijinja::UndefinedBehavior::Chainable);
    pages.add_filter("percent", move |share: Option<f64>| or_dash(share.map(percent)));
    pages.add_filter("exact_percent", move |share: Option<f64>| or_dash(share.map(exact_percent)));
    pages.add_filter("thousands", move |count: Option<u64>| or_dash(count.map(thousands)));
    pages.add_filter("fixed", move |value: Option<f64>, digits: usize| {
        or_dash(value.map(|v| format!("{v:.digits$}")))
    });
    let shared = [
        ("page.html", include_str!("../templates/page.html")),
        ("style.css", include_str!("../templates/style.css")),
        ("parts.html", include_str!("../templates/parts.html")),
    ];
    for &(name, source) in shared.iter().chain(imports) {
        pages.add_template(name, source)?;
    }
    Ok(pages.render_named_str("report.html", template, context)?)
}

/// A share as a whole percentage, which reads 100% only if nothing is left.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        nearly_all @ 99.5..100.0 => format!("{:.1}%", nearly_all.min(99.9)),
        percent => format!("{percent:.0}%"),
    }
}

/// A share that someone chose, such as a limit, as a percentage with all its digits.
pub fn exact_percent(share: f64) -> String {
    format!("{}%", (1e8 * share).round() / 1e6)
}

/// A count with commas.
pub fn thousands(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", thousands(count / 1000), count % 1000) }
}
