//! The standard `process_*` metrics, read from Linux's /proc at each scrape. Elsewhere they are
//! left out.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

/// Linux reports CPU times in this unit, whatever the kernel's own tick rate is.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct ProcessMetrics {
    started: Option<f64>,
}

impl ProcessMetrics {
    /// Call this when the process starts, because it records the start time.
    pub fn at_start() -> Self {
        Self {
            started: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .ok()
                .map(|since| since.as_secs_f64()),
        }
    }
}

impl Collector for ProcessMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        let mut write = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        if let Some(seconds) = cpu_seconds() {
            write(
                "process_cpu_seconds",
                "User and system CPU time",
                &ConstCounter::new(seconds),
            )?;
        }
        let bytes = |label| number_after("/proc/self/status", label).map(|kib| kib * 1024.0);
        let open_files = fs::read_dir("/proc/self/fd")
            .ok()
            .map(|files| files.count() as f64);
        for (name, help, value) in [
            (
                "process_resident_memory_bytes",
                "Memory in use",
                bytes("VmRSS:"),
            ),
            (
                "process_virtual_memory_bytes",
                "Address space in use",
                bytes("VmSize:"),
            ),
            ("process_open_fds", "Open files", open_files),
            (
                "process_max_fds",
                "The limit on open files",
                number_after("/proc/self/limits", "Max open files"),
            ),
            (
                "process_start_time_seconds",
                "When the process started, in Unix time",
                self.started,
            ),
        ] {
            if let Some(value) = value {
                write(name, help, &ConstGauge::new(value))?;
            }
        }
        Ok(())
    }
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name is in parentheses and may hold spaces, so fields are counted from its end.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace().skip(11);
    let user_ticks: f64 = fields.next()?.parse().ok()?;
    let system_ticks: f64 = fields.next()?.parse().ok()?;
    Some((user_ticks + system_ticks) / TICKS_PER_SECOND)
}

/// The first number on the line of `file` that starts with `label`.
fn number_after(file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(file).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}
