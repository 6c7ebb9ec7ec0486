//! Life on a `uchar` grid: neighbouring byte stores must never disturb each other.

use clinker_examples::life::Grid;

use crate::harness::session;

#[test]
fn equals_the_host_when_rows_start_inside_words() {
    let cl = session();
    for (width, height) in [(3, 3), (5, 7), (64, 64), (127, 33), (301, 199)] {
        let start = Grid::random(width, height, width as u64);
        assert!(start.run_on_device(&cl, 24).unwrap() == start.run_on_host(24), "{width} by {height}");
    }
}

#[test]
fn a_glider_moves_one_cell_diagonally_in_four_generations() {
    let glider = |shift: usize| {
        let mut grid = Grid { width: 9, height: 7, cells: vec![0; 63] };
        for (x, y) in [(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)] {
            grid.cells[(y + shift) % 7 * 9 + (x + shift) % 9] = 1;
        }
        grid
    };
    // Far enough to wrap around both edges.
    assert_eq!(glider(0).run_on_device(&session(), 4 * 8).unwrap(), glider(8));
}
