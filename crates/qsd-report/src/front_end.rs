//! How each front end spells the options of a request.

/// The interface whose user reads a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrontEnd {
    /// A Rust program or a configuration file: `` `column_map` ``, `` `method = "auto"` ``.
    #[default]
    Library,
    /// The `qsd` command: `--column-map`, `--method auto`.
    CommandLine,
    /// The Python package: `` `column_map` ``, `method="auto"`.
    Python,
}

impl FrontEnd {
    /// Returns the spelling of `option`, which is the name of a request's field.
    pub fn format_option(self, option: &str) -> String {
        match self {
            FrontEnd::CommandLine => format!("--{}", option.replace('_', "-")),
            FrontEnd::Library | FrontEnd::Python => format!("`{option}`"),
        }
    }

    /// Returns the spelling of `option` set to the string `value`.
    pub fn format_setting(self, option: &str, value: &str) -> String {
        match self {
            FrontEnd::Library => format!("`{option} = {value:?}`"),
            FrontEnd::CommandLine => format!("{} {value}", self.format_option(option)),
            FrontEnd::Python => format!("{option}={value:?}"),
        }
    }

    /// Returns the spelling of the Boolean `option` set to true.
    pub fn format_switch(self, option: &str) -> String {
        match self {
            FrontEnd::Library => format!("`{option} = true`"),
            FrontEnd::CommandLine => self.format_option(option),
            FrontEnd::Python => format!("{option}=True"),
        }
    }
}
