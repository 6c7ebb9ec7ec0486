//! Putting what a launch's checks recorded into words.

use clinker_frontend::with_source_names;
use clinker_translator::{Access, Fault, Region, Site, SiteKind};

use super::{Checked, cells::Cells};
use crate::{
    check::{self, Check, Notice, bytes},
    kernel::{NdRange, grid::Tiling},
    process::printable,
};

/// A quoted line of the source is cut to this many characters.
const QUOTE_LENGTH: usize = 160;

/// A launch that is over.
pub(super) struct Reporter {
    pub checked: Checked,
    pub cells: Cells,
    pub range: NdRange,
    pub tiling: Tiling,
}

/// A site's place in the source.
struct Place {
    /// The file and line, if the module has a line table.
    line: Option<String>,
    quote: Option<String>,
}

impl Place {
    fn quoted(&self, indent: usize) -> String {
        self.quote.as_ref().map_or_else(String::new, |quote| format!("\n{:indent$}{quote}", ""))
    }

    /// One of the two sides of a report.
    fn side(&self, work_item: [u64; 3], deed: &str) -> String {
        let line = self.line.as_deref().unwrap_or("(no line table)");
        format!("\n    {line}: work-item {} {deed}{}", triple(work_item), self.quoted(8))
    }

    fn key(&self) -> String {
        format!("{:?} {:?}", self.line, self.quote)
    }
}

impl Reporter {
    pub fn report(&self, site: &Site, fault: Fault) {
        let described = match site.kind {
            SiteKind::Stray => Some(self.stray(site, fault)),
            SiteKind::Unmarked => {
                fault.object.map(|object| self.unwritten(site, fault, (object, fault.position)))
            }
            SiteKind::Untouched => {
                let place = self.cells.locate(Region::Local, fault.position, site.object);
                place.map(|place| self.unwritten(site, fault, place))
            }
            SiteKind::Race(region) => self.race(site, fault, region),
            SiteKind::Barrier => Some(self.barrier(site, fault)),
            SiteKind::Exhausted(region) if self.cells.has(region) => {
                return self
                    .checked
                    .tell_cells_left_out(region, "for the end of the launch, which has too many barriers");
            }
            SiteKind::Exhausted(_) => None,
        };
        if let Some((check, key, text)) = described {
            self.checked.tell_fault(check, &key, &text);
        }
    }

    fn stray(&self, site: &Site, fault: Fault) -> (Check, String, String) {
        let (offset, size) = (fault.position.cast_signed(), fault.detail);
        let target = match fault.object.map(|index| self.object(index)) {
            Some(object) if size == 0 => format!("offset {offset} of {object}, which is null or empty"),
            Some(object) => format!("offset {offset} of {object}, which has {}", bytes(size)),
            None => format!("address {offset:#x}, which is in no memory that the kernel may reach"),
        };
        self.lone_access(Check::Bounds, site, fault, fault.object, &target)
    }

    fn unwritten(&self, site: &Site, fault: Fault, (object, offset): (u32, u64)) -> (Check, String, String) {
        let target = format!("offset {offset} of {}, which nothing has written", self.object(object));
        self.lone_access(Check::Uninitialized, site, fault, Some(object), &target)
    }

    fn lone_access(
        &self,
        check: Check,
        site: &Site,
        fault: Fault,
        object: Option<u32>,
        target: &str,
    ) -> (Check, String, String) {
        let place = self.place(site);
        let at = place.line.as_ref().map_or_else(|| " (no line table)".into(), |line| format!(" at {line}"));
        let (who, more) = (triple(fault.work_item), others(fault));
        let text = format!("{at}: work-item {who} {} at {target}{more}{}", deed(site), place.quoted(4));
        (check, format!("{} {} {:?}", place.key(), verb(site), object.map(|index| self.object(index))), text)
    }

    fn race(&self, site: &Site, fault: Fault, region: Region) -> Option<(Check, String, String)> {
        let checks = self.checked.checks();
        let (index, group, item) = self.cells.numbering?.read(checks, fault.detail)?;
        let (other_site, other) = (checks.sites.get(index)?, self.work_item(self.group(group), item));
        let [own_place, other_place] =
            [site, other_site].map(|site| self.cells.locate(region, fault.position, site.object));
        let [(object, offset), (alias, alias_offset)] = [own_place?, other_place?];
        let mut text = format!(": race at offset {offset} of {}", self.object(object));
        if alias != object {
            text += &format!(", which is also offset {alias_offset} of {}", self.object(alias));
        }
        text += &others(fault);
        let mut sides = [(other_site, other), (site, fault.work_item)];
        sides.sort_by_key(|(site, _)| (&site.line, site.access.write));
        let mut key = self.object(object.min(alias)).to_owned();
        for (site, work_item) in sides {
            let place = self.place(site);
            text += &place.side(work_item, &deed(site));
            key += &place.key();
        }
        let (check, fence) = match region {
            Region::Local => (Check::LocalRaces, "CLK_LOCAL_MEM_FENCE"),
            Region::Global => (Check::GlobalRaces, "CLK_GLOBAL_MEM_FENCE"),
        };
        text += &match self.group_of(other) == self.group_of(fault.work_item) {
            true => {
                format!("\n    They are in one work-group, and no barrier({fence}) lies between the two.")
            }
            false => "\n    They are in different work-groups, which no barrier puts in order.".into(),
        };
        Some((check, key, text))
    }

    fn barrier(&self, site: &Site, fault: Fault) -> (Check, String, String) {
        let (group, place) = (self.group_of(fault.work_item), self.place(site));
        let mut text = format!(": only part of work-group {} reaches a barrier", triple(group));
        text += &place.side(self.work_item(group, fault.position), "waits here");
        let instead =
            fault.detail.checked_sub(1).and_then(|index| self.checked.checks().sites.get(index as usize));
        text += &match instead {
            Some(other) if other.line == site.line => self.place(other).side(
                fault.work_item,
                "waits here too, but in another call or another trip of an unrolled loop",
            ),
            Some(other) => self.place(other).side(fault.work_item, "waits here instead"),
            None => format!("\n    work-item {} has returned", triple(fault.work_item)),
        };
        (Check::Barriers, place.key(), text)
    }

    /// The id of the work-group with a linear id.
    fn group(&self, linear: u64) -> [u64; 3] {
        unflatten(linear, [0, 1].map(|axis| self.tiling.group_count(self.range.global, axis)))
    }

    fn group_of(&self, work_item: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|axis| {
            work_item[axis].wrapping_sub(self.range.offset[axis]) / u64::from(self.tiling.size[axis])
        })
    }

    /// The global id of the work-item with a local linear id.
    fn work_item(&self, group: [u64; 3], linear: u64) -> [u64; 3] {
        let size = self.tiling.size.map(u64::from);
        let local = unflatten(linear, [size[0], size[1]]);
        [0, 1, 2].map(|axis| {
            group[axis]
                .wrapping_mul(size[axis])
                .wrapping_add(local[axis])
                .wrapping_add(self.range.offset[axis])
        })
    }

    fn object(&self, index: u32) -> &str {
        self.checked.checks().objects.get(index as usize).map_or("an unknown object", String::as_str)
    }

    fn place(&self, site: &Site) -> Place {
        let line = site.line.as_ref().map(|(file, number)| (with_source_names(file), *number));
        let quote = line.as_ref().and_then(|(file, number)| self.quote(file, *number));
        Place { line: line.map(|(file, number)| format!("{file}:{number}")), quote }
    }

    /// A line of the program's own text, which is often pieced together and so in no file.
    fn quote(&self, file: &str, number: u32) -> Option<String> {
        let source =
            self.checked.program.source().filter(|_| file == clinker_frontend::SOURCE_NAME)?.concat();
        let source = String::from_utf8_lossy(&source);
        let renumbers = |line: &str| {
            let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
            directive.starts_with("line") || directive.starts_with(|c: char| c.is_ascii_digit())
        };
        let line = source.lines().nth(number as usize - 1).filter(|_| !source.lines().any(renumbers))?;
        Some(line.trim().chars().take(QUOTE_LENGTH).collect())
    }
}

impl Checked {
    /// `text` goes on from the kernel's name.
    pub(super) fn tell_fault(&self, check: Check, key: &str, text: &str) {
        let kernel = format!("kernel `{}`", self.code.source.info.name);
        check::tell(&Notice::Fault {
            check,
            key: format!("{check:?} {kernel} {key}"),
            text: printable(&(kernel + text)),
        });
    }

    pub(super) fn tell_left_out(&self, check: Check, why: &str) {
        if check::chosen().has(check) {
            check::tell_left_out(&self.code.source.info.name, check, why);
        }
    }

    /// Says that the checks which need a region's cells are left out.
    pub(super) fn tell_cells_left_out(&self, region: Region, why: &str) {
        if region == Region::Global {
            return self.tell_left_out(Check::GlobalRaces, why);
        }
        self.tell_left_out(Check::LocalRaces, why);
        self.tell_left_out(Check::Uninitialized, &format!("for local memory, {why}"));
    }
}

fn unflatten(linear: u64, [width, height]: [u64; 2]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}

fn triple([x, y, z]: [u64; 3]) -> String {
    format!("({x}, {y}, {z})")
}

fn others(fault: Fault) -> String {
    if fault.count > 1 { format!("; {} such accesses in this launch", fault.count) } else { String::new() }
}

fn verb(site: &Site) -> &'static str {
    match site.access {
        Access { write: false, .. } => "reads",
        Access { read: false, .. } => "writes",
        _ => "updates",
    }
}

fn deed(site: &Site) -> String {
    format!("{} {}", verb(site), bytes(site.bytes.into()))
}
