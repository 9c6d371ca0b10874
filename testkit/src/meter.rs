//! What a running process has cost so far, from Linux's /proc.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// A process, by its id.
#[derive(Clone, Copy)]
pub struct Meter(pub u32);

impl Meter {
    /// The process of this user that listens on a TCP port.
    pub fn listening_on(port: u16) -> Result<Self> {
        const LISTENING: &str = "0A";
        let table = ["tcp", "tcp6"]
            .map(|file| fs::read_to_string(format!("/proc/net/{file}")).unwrap_or_default())
            .concat();
        let rows = table
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace()));
        let mut rows = rows.filter(|row| {
            row.len() > 9 && row[1].ends_with(&format!(":{port:04X}")) && row[3] == LISTENING
        });
        let socket = format!(
            "socket:[{}]",
            rows.next()
                .with_context(|| format!("nothing listens on port {port}"))?[9]
        );
        let holds_it = |id: &u32| {
            let mut files = fs::read_dir(format!("/proc/{id}/fd"))
                .into_iter()
                .flatten()
                .flatten();
            files.any(|file| {
                fs::read_link(file.path()).is_ok_and(|target| target.as_os_str() == socket.as_str())
            })
        };
        process_ids()?.find(holds_it).map(Self).with_context(|| {
            format!("port {port} is another user's; start the program as this one")
        })
    }

    /// User and system time of all threads, in steps of 10 ms.
    pub fn cpu(self) -> Result<Duration> {
        self.times(2)
    }

    /// The same, with that of every descendant that has ended.
    pub fn cpu_with_children(self) -> Result<Duration> {
        self.times(4)
    }

    pub fn has_children(self) -> Result<bool> {
        let is_child = |id: u32| {
            Self(id)
                .stat()
                .is_ok_and(|fields| fields.get(1) == Some(&self.0.to_string()))
        };
        Ok(process_ids()?.any(is_child))
    }

    fn times(self, count: usize) -> Result<Duration> {
        let ticks = self
            .stat()?
            .iter()
            .skip(11)
            .take(count)
            .map(|it| it.parse::<u64>())
            .sum::<Result<u64, _>>()?;
        Ok(Duration::from_millis(10 * ticks))
    }

    /// The fields that follow the program's name.
    fn stat(self) -> Result<Vec<String>> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0))?;
        Ok(stat
            .rsplit_once(')')
            .context("an unreadable stat file")?
            .1
            .split_whitespace()
            .map(Into::into)
            .collect())
    }

    /// Resident memory now.
    pub fn mebibytes(self) -> Result<f64> {
        self.memory("VmRSS:")
    }

    /// The most resident memory since the process started.
    pub fn peak_mebibytes(self) -> Result<f64> {
        self.memory("VmHWM:")
    }

    fn memory(self, label: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0))?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .context("the process has ended")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

fn process_ids() -> Result<impl Iterator<Item = u32>> {
    Ok(fs::read_dir("/proc")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}
