#include "libwal/log/batch_chain.h"

namespace walkit {

BatchChain::BatchChain(const Log& log, ScanRange range)
    : log_(&log),
      range_(range),
      unassigned_(range.start),
      expected_(range.exact_start ? range.start : Lsn::invalid) {
    end_.last_record = range.previous;
    end_.last_end = range.start;
}

std::optional<LogStretch> BatchChain::next_stretch() {
    // A switch or a long record may already have carried the chain past some stretches.
    unassigned_ = std::max(unassigned_, page_start(expected_));
    if (blocked() || unassigned_ >= range_.stop) {
        return std::nullopt;
    }
    LogStretch stretch = LogStretch::from(unassigned_, range_.stop);
    if (stretch.end <= stretch.begin) {
        return std::nullopt;  // The very end of the LSN space.
    }
    stretch.starts_with_record = range_.exact_start && unassigned_ == range_.start;
    unassigned_ = stretch.end;
    const SegmentNumber segment = log_->format().segment_of(stretch.begin);
    if (announced_ != segment) {
        announced_ = segment;
        log_->read_ahead(segment, log_->format().segment_of(range_.stop - 1));
    }
    return stretch;
}

bool BatchChain::continues_chain(const RecordBatch& batch) const {
    if (end_.last_record == Lsn::invalid && batch.stretch().starts_with_record) {
        return true;
    }
    return batch.first() == log_->format().record_start(expected_) && !batch.records().empty() &&
           batch.records().front().lsn == batch.first() &&
           batch.records().front().previous == end_.last_record;
}

bool BatchChain::join(RecordBatch& batch) {
    const bool passed =
        expected_ != Lsn::invalid && log_->format().record_start(expected_) >= batch.stretch().end;
    if (blocked() || passed) {
        const bool had_records = !batch.records().empty();
        batch.clear();
        return had_records;
    }
    // Read again with the chain's knowledge, so that an obstacle is named as a serial reader would.
    const bool read_again = expected_ != Lsn::invalid && !continues_chain(batch);
    if (read_again) {
        batch.read(*log_, {expected_, batch.stretch().end, true}, end_.last_record);
    }
    if (batch.failure()) {
        std::rethrow_exception(batch.failure());
    }
    if (!batch.records().empty()) {
        end_.last_record = batch.records().back().lsn;
        end_.last_end = batch.records().back().end_lsn;
    }
    expected_ = batch.next();
    if (const std::optional<Stoppage>& stoppage = batch.stoppage()) {
        end_.obstacle = stoppage->obstacle;
        end_.position = stoppage->position;
        end_.cause = stoppage->cause;
        end_.segment = log_->segment_name(stoppage->position);
    }
    return read_again;
}

bool BatchChain::obstacle_has_gone() const {
    if (expected_ == Lsn::invalid || expected_ < range_.start) {
        return false;
    }
    return RecordBatch().read_one(*log_, expected_, end_.last_record) != nullptr;
}

std::optional<LogEnd> BatchChain::finish() {
    if (!blocked() || end_.kind != LogEnd::Kind::stopped) {
        return end_;
    }
    judge_end(*log_, end_);
    // What was added between the first look and the judgement resembles WAL beyond a gap.
    if (end_.kind == LogEnd::Kind::damaged && obstacle_has_gone()) {
        end_ = {.last_record = end_.last_record, .last_end = end_.last_end};
        range_.start = unassigned_ = expected_;
        range_.exact_start = true;
        return std::nullopt;
    }
    return end_;
}

}  // namespace walkit
