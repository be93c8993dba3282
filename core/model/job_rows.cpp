#include "core/model/job_rows.h"

#include "core/base/protobuf.h"

namespace pitwall {

void JobRows::append(const JobRow& row) {
    if (m_size++ % rowsPerBlock == 0) {
        m_blockStarts.push_back(m_bytes.size());
        m_lastNumber = 0;
    }
    appendVarint(m_bytes, zigzag(row.number - std::exchange(m_lastNumber, row.number)));
    m_bytes += static_cast<char>(row.code());
}

JobRow JobRows::at(std::size_t index) const {
    if (index >= m_size)
        return {};
    return JobRow::from(block(index / rowsPerBlock)[index % rowsPerBlock]);
}

std::array<std::int64_t, JobRows::rowsPerBlock> JobRows::block(std::size_t number) const {
    std::string_view bytes = std::string_view(m_bytes).substr(m_blockStarts.at(number));
    std::array<std::int64_t, rowsPerBlock> codes{};
    std::int64_t reached = 0;
    for (std::size_t row = 0; row < rowsPerBlock && !bytes.empty(); ++row) {
        reached += unzigzag(takeVarint(bytes));
        codes[row] = reached * 256 + static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
    }
    return codes;
}

} // namespace pitwall
