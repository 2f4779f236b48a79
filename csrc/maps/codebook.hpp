// Prototypes, and the search for the nearest one.
#pragma once

#include "core/block_step.hpp"
#include "core/pool.hpp"
#include "core/table.hpp"
#include "core/watch.hpp"
#include "kernels/maps/api.hpp"

namespace pyneuro {

// Some rows of a table: their scaled values as a block, and what the search found for each.
struct Found {
  Rows rows;
  const double* block;
  Index stride;
  const Match* matches;
  const double* present;
};

class Codebook {
 public:
  Codebook(const double* weights, Index units, Index cols);  // weights: units x cols

  Index units() const { return view_.units; }
  Index cols() const { return view_.exact_cols; }
  Index cost() const { return units() * (cols() + 4) / 2 + 512; }  // of a row, in multiply-adds
  Index scratch_words() const;

  // A row without any value gets the unit nearest to the origin. Other distances are scaled up to
  // all the columns. False if a row is infinite or too long.
  bool search(const Search& rows) const;

  // Calls visit(Found) for each block of these rows.
  template <class Visit>
  bool search(const Table& x, Range range, Affine affine, bool runner_up, Visit visit) const {
    // A block is read several times, so that of a wide table is short enough to stay in the cache.
    const Index block_rows = std::min(cols() > 48 ? 48 : kSearchRows, range.count);
    const Index stride = block_stride<double>(block_rows);
    const Buffer<double> block(cols() * stride);
    const Buffer<std::int32_t> scratch(scratch_words());
    Match matches[kSearchRows];
    double present[kSearchRows];
    for (Index done = 0; done < range.count; done += block_rows) {
      const Rows rows{nullptr, range.first + done, std::min(block_rows, range.count - done)};
      load_block(x, rows, affine, block.data(), stride);
      if (!search(
              {block.data(), rows.count, stride, runner_up, matches, present, scratch.data()})) {
        return false;
      }
      visit(Found{rows, block.data(), stride, matches, present});
      checkpoint(rows.count * cost());
    }
    return true;
  }

  // Each row's nearest unit and its distance, which is NaN for a row without any value. `seconds`
  // receives the runners-up, unless it is null.
  bool match(const Table& x, Affine affine, std::int64_t* units, double* distances,
             std::int64_t* seconds) const;

  // Into how many parts a pass over so many rows is cut.
  Index parts(Index rows, Index most) const;

 private:
  void find_plane(const double* weights);
  bool search_in_plane(const Search& rows) const;

  // A map starts on a plane. Only a row's two coordinates in it then need to be screened.
  Buffer<double> axes_;
  std::unique_ptr<Codebook> in_plane_;

  Buffer<double> exact_, half_squares_;
  Buffer<std::int32_t> rounded_, squares_;
  Prototypes view_;
  std::int32_t central_ = 0;
};

// The step that gives the row of `values` of the nearest prototype.
class NearestUnit : public BlockStep {
 public:
  NearestUnit(std::shared_ptr<const Codebook> codebook, const double* values, Index outputs,
              bool takes_missing);

  Index inputs() const override { return codebook_->cols(); }
  Index outputs() const override { return outputs_; }
  Index cost() const override { return codebook_->cost() + outputs_; }
  Index scratch_rows() const override;
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;
  bool takes_missing() const override { return takes_missing_; }

 private:
  std::shared_ptr<const Codebook> codebook_;
  Buffer<double> values_;
  Index outputs_;
  bool takes_missing_;
};

}  // namespace pyneuro
